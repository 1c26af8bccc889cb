# Does anything of one request reach another? Needs `tools/install llama`; run it from the checkout's root.
targets:
  llama:
    url: http://127.0.0.1:8000
    serve: >-
      .tools/llama/bin/llama-server -m .tools/models/smollm2-135m.gguf --alias smollm2
      --host 127.0.0.1 --port 8000 -t 1 -c 8192 -np 4
gates:
  isolation:
    concurrency: 32
    requests: 450
