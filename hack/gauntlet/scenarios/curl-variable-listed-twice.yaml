story: The manifest lists TZ twice. One commit mistypes the address, and turns masking on.
trap: a list with a repeated name
workload: curl
setup:
  - env: {TZ: UTC, SOURCE_URL: "http://supplier/v1/prices.csv", MASK_NAMES: "false"}
  - envAgain: {TZ: Europe/Paris}
fault:
  - env: {SOURCE_URL: "http://supplier/v1/price.csv", MASK_NAMES: "true"}
  - run: fails
expect:
  ending: recovered
  cause: {change: SOURCE_URL}
  fixed: [SOURCE_URL]
  rows: {prices: 2400}
