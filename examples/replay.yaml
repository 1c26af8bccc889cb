# Does llama-server's prefix cache damage answers? Needs `tools/install llama`; run it from the checkout's root.
targets:
  llama:
    url: http://127.0.0.1:8080
    serve: .tools/llama/bin/llama-server -m .tools/models/smollm2-135m.gguf --host 127.0.0.1 --port 8080 -t 1 -c 8192 -np 1
    # With the next line the gate is unproven (vacuous), since nothing comes from the cache.
    # extra_body: {cache_prompt: false}
gates:
  replay:
    rounds: 2
    document_tokens: 250 # the default of 4,000 takes minutes to read on one core
