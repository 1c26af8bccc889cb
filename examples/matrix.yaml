# Three checkpoints, booted in turn on one port. Needs `tools/install llama llama-tools`; run it from the checkout's root.
# It fails on purpose: the first model cannot call tools, and the second file is no checkpoint.
targets:
  smollm2-135m:
    url: http://127.0.0.1:8080
    model: smollm2-135m
    serve: >-
      .tools/llama/bin/llama-server --host 127.0.0.1 --port 8080 -t 1 -c 8192 -np 1
      -m .tools/models/smollm2-135m.gguf --alias smollm2-135m
  broken:
    url: http://127.0.0.1:8080
    model: broken
    serve: >-
      .tools/llama/bin/llama-server --host 127.0.0.1 --port 8080 -t 1
      -m examples/matrix.yaml --alias broken
  smollm2-360m:
    url: http://127.0.0.1:8080
    model: smollm2-360m
    serve: >-
      .tools/llama/bin/llama-server --host 127.0.0.1 --port 8080 -t 1 -c 8192 -np 1
      -m .tools/models/smollm2-360m.gguf --alias smollm2-360m --chat-template-file .tools/models/qwen2.5.jinja
  large:
    skip: needs a GPU
gates:
  matrix:
    long_context_tokens: 250 # the default of 4,000 takes minutes to read on one core
    # baseline: baselines.json # made by the first run with --update-baseline
