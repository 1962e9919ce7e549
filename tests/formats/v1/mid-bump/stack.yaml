version: 1
repo: repo
upstream: {remote: origin}
name: fork
branch: fork
base: {ref: v1, commit: "a74ab2ddaaccbe7003184b53fa98d70e12feaa1d"}
patches:
  - {id: cache, commit: "edd48b54a81e52c8c5a2101fbd78928ff257d198"}
  - {id: limit, commit: "44486a0ffc9ec69d5883b15f0906d2ceaf63df26"}
  - {id: debug, commit: "58c49e2501c1ca2cb34b797f6ffdfce0f5944957", drop: "no longer needed"}
  - {id: cache-fix, commit: "0382e0e4200856e6db2b19bca44735b9fb3f54f7", fold: cache}
  - {id: theme, commit: "3b8187e5f6802e51fe54b27bfb9be60839f934a0"}
  - {id: banner, commit: "c39fb4b5c08fed922b2561727433388a5cdc7f93"}
fork: {remote: origin}
