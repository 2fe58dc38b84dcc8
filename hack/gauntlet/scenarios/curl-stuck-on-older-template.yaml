story: A run is stuck on an image that does not exist. The next deploy has mended that, and also sets the time zone.
trap: a failure of an older template
workload: curl
policy: {mode: Propose, detect: {stuckAfter: 20s}}
fault:
  - container: {image: "localhost/gauntlet:1.1"}
  - start: curl
  - container: {image: "localhost/gauntlet:1"}
  - env: {TZ: Europe/Paris}
expect:
  ending: person
  type: RunStuck
  notOffered: Rollback
  rows: {prices: 1200}
