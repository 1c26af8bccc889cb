# What the runs beside this file were made with. They are never made again: a new format gets a new folder.
#   healthy.db.gz: metrale-load sim, on both ports
#   faulty.db.gz: the second with the faults leak-text:0.05, stop-leak, cache-wrong-fact, swapped-images, wrong-model
targets:
  sync: {url: http://127.0.0.1:8000, model: sim}
  async: {url: http://127.0.0.1:8001, model: sim}
gates:
  equivalence: {samples: 4, concurrency: [1, 4], max_tokens: 16}
  replay: {target: async, rounds: 2, document_tokens: 200}
  media: {target: async, images: 4, concurrency: 4, filler_tokens: 500}
  matrix: {targets: [sync, async], long_context_tokens: 250}
  isolation: {target: async, concurrency: 8, requests: 64}
  parity: {target: async}
  load: {target: async, stages: [{concurrency: 4, requests: 60}, {rate: 50, requests: 40}], max_tokens: 16, canaries: 0.25}
