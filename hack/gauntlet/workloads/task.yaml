kind: Job
script: |
  curl --fail --silent --show-error --header "Authorization: Bearer $API_KEY" --output /tmp/prices.csv "$SOURCE_URL"
  psql --command '\copy prices from /tmp/prices.csv csv header'
config:
  SOURCE_URL: http://supplier/v1/prices.csv
