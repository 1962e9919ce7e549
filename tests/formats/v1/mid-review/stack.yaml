version: 1
repo: repo
name: fork
branch: fork
base: {ref: v1, commit: "9619befbb65d665e39c3b2ab7e7c537a193fec8e"}
patches:
  - {id: port, commit: "48347274f9ef0beebe49a088cfe973dca93b0c2c"}
  - {id: sizes, commit: "43380617868e993c136d9cbd5c909a32745c484d"}
  - {id: ours, commit: "3c2d6ebd9a56c958dc2c0a12a177d3c5825a1e94"}
