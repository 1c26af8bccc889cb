# Two starts of llama-server with the same bit-stable settings: this passes.
# From the checkout's root: tools/install llama && metrale-load run examples/llama-identical.yaml
targets:
  sync:
    url: http://127.0.0.1:8000
    # -ub 16 keeps a reply the same whatever shares its batch.
    serve: .tools/llama/bin/llama-server -m .tools/models/smollm2-135m.gguf --port 8000 -t 1 -c 2048 -np 4 -ub 16
  async:
    url: http://127.0.0.1:8000
    serve: .tools/llama/bin/llama-server -m .tools/models/smollm2-135m.gguf --port 8000 -t 1 -c 2048 -np 4 -ub 16
gates:
  equivalence:
    samples: 8
    concurrency: [1, 4]
    max_tokens: 24
