# The sglang-miles fork. `patchstack fetch` clones sglang beside this project.
version: 1
name: sglang-miles
repo: ../sglang
upstream: {remote: origin, url: "https://github.com/sgl-project/sglang.git"}
fork: {remote: origin}  # production lives in upstream's own repository
branch: sglang-miles
base: {ref: v0.5.16, commit: "fdebc938f7f4d16fe6b9f55dcd9a767cf0899ea1"}
renumber: true
patches:
  # Features for reinforcement learning, carried from release to release.
  - {id: true-on-policy, commit: "5338b11556635f556a462343a1b3e490c526af73"}
  - {id: routing-replay, commit: "726efd8df8161a38992c454960e35813f28d78ee"}
  - {id: pd-for-rl, commit: "23b0989ef44c3495c2c27d5361353a8f5e232ce3"}
  - {id: mtp-fix, commit: "3a013290bf87406a713e7b1f7b9772a8c87f41fd"}
  - {id: vlm-fallback, commit: "502c4d5e3fe86327fc976ee0b4da300a8aa15a87"}
  - {id: pause-deadlocks, commit: "9c3ea38494182a77abf2bd3922a63ec72484f0e5"}
  - {id: routing-replay-pd, commit: "6005dccce425b4dba8db35db25ae84f1c097472c"}
  - {id: pd-pause, commit: "4014c32ec6a279dc4090862421b5ce7cba7eac2b"}
  - {id: kimi-call-ids, commit: "e08222b82e925dc74728425ecd15c00cab6e28d5"}
  - {id: glm4-shared-expert, commit: "496d8200315548a60d394dcf97c85f704fbaed98"}
  - {id: moe-lora, commit: "448997ac3c1c497beef025610db83d457ea90e87"}
  - {id: deepseek-v4, commit: "ed1b342e1c2e07011acd08fe3b3ea5d136d54c2e"}
  - {id: lora-from-distributed, commit: "976db7a6e3cd59eb3b974a5ce2a779ed8b68f615"}
  - {id: p2p-weights, commit: "9e3f38aac3fc13f19db699e18f63a03725017e7e"}
  - {id: indexer-replay, commit: "37f5a22f8f67d4a5dfbd9e0956863c05b55b4667"}
  - {id: weight-sessions, commit: "bb17e99b24a6610f83838fc0bcf0fd8ca3738f40"}
  - {id: skip-topk-check, commit: "94442dcbc679cf386195732d3ca4783f23e35819"}
  - {id: attn-sink-cache, commit: "30bce16ad0ee482f7306a0ce157f3acd9430dd8c"}
  - {id: gdn-adapters, commit: "627661641b8e614321a3e9300283b23f3c36ac59"}
  - {id: pull-weights, commit: "e0bd0e68e16c3db1005658aa279238f239b31568"}
  - {id: abort-by-prefix, commit: "4b642641102ea9414290d66199a4f4d182aa6962"}
  - {id: flush-after-pause, commit: "d0c484a477d81c4d2379f2bcaee35e8de9256efd"}
  - {id: checksum-payload, commit: "dd2c725374221112dbd80e7ad87dee3bf0d1466b"}
  # Repairs for what v0.5.16 moved or renamed: candidates for folding.
  - {id: parallelism-port, commit: "76875851dc9c34123f861c483fe835d2aabf242a"}
  - {id: runner-width-fix, commit: "47325f4cf661497d611701221cd627ceb3419894"}
  - {id: relocated-attributes, commit: "119689c08f0ba5e32c85db1b17dd9b532f440183"}
  - {id: draft-runner-fix, commit: "a3839f78922c15088186b4bd772013046c4a0104"}
  # Landed on production after the bump.
  - {id: quantized-check-skips, commit: "5138eb28845d137b860cddbff258de0754387165"}
  - {id: row-parallel-fp8, commit: "49a5ef85eb6f808fe555b21c3a04f06b08ba6719"}
  - {id: one-sided-lora, commit: "3003d70f680d41c59d1b7acbf65cb47795dfd19e"}
  - {id: graph-pool-backup, commit: "71db1014ec0a0fec28ad3850ce7ab0e75c5603dc"}
  - {id: inkling-parser, commit: "3fe50eddf881b4f33c60c1867af84eeb1626d91d"}
  - {id: multi-lora, commit: "e22f56c7fcddef5ffd82b5bba01b341cd694840d"}
  - {id: nextn-loading, commit: "31ad05a54d8074072236f0fd6785eb36030b8a3e"}
  - {id: dsa-page-table, commit: "c447264eba460045e6e961fd7cf1bfbaf038db6b"}
  - {id: nemotron, commit: "cb05a44f35a7c9e27e46d74112cc841ca674ef43"}

downstream:
  root: ../miles
  pins:
    - {file: docker/Dockerfile, line: "ARG SGLANG_IMAGE_TAG={base}"}
    - {file: docker/Dockerfile, line: "ARG SGLANG_BRANCH={branch}"}
    - {file: docker/build.py, line: '"SGLANG_IMAGE_TAG": "{base}-cu129",'}
  # The CUDA 12 image rewrites these three with sed, which says nothing when it finds no match.
  assumptions:
    - {name: cuda-python marker, file: python/pyproject.toml, literal: "cuda-python>=13.0", count: 1}
    - {name: flashinfer marker, file: python/pyproject.toml, literal: "flashinfer_python[cu13]", count: 1}
    - {name: cutlass marker, file: python/pyproject.toml, literal: "nvidia-cutlass-dsl[cu13]", count: 1}
  dependencies:
    upstream: python/pyproject.toml
    files: [requirements.txt, docker/Dockerfile]
