FROM python:3.12-slim AS build
COPY . /source
RUN python -m venv /opt/metrale-load && /opt/metrale-load/bin/pip install --no-cache-dir '/source[video]'

FROM python:3.12-slim
COPY --from=build /opt/metrale-load /opt/metrale-load
RUN useradd --uid 10001 --user-group --home-dir /work --create-home metrale
ENV PATH=/opt/metrale-load/bin:$PATH PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /work
EXPOSE 5557 9646
ENTRYPOINT ["metrale-load"]
CMD ["--help"]
