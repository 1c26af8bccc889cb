# Flash attention on against off. They round differently, so exact mode fails.
# From the checkout's root: tools/install llama && metrale-load run examples/llama-flash-attention.yaml
targets:
  sync:
    url: http://127.0.0.1:8000
    serve: .tools/llama/bin/llama-server -m .tools/models/smollm2-135m.gguf --port 8000 -t 1 -c 512 -np 1 -fa on
  async:
    url: http://127.0.0.1:8000
    serve: .tools/llama/bin/llama-server -m .tools/models/smollm2-135m.gguf --port 8000 -t 1 -c 512 -np 1 -fa off
gates:
  equivalence:
    samples: 12
    concurrency: [1]
    max_tokens: 48
