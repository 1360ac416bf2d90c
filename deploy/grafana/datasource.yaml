apiVersion: 1
datasources:
  - name: Hygra
    uid: hygra
    type: influxdb
    access: proxy
    url: http://influxdb:8086
    user: grafana
    isDefault: true
    jsonData:
      dbName: hygra
      httpMode: POST
    secureJsonData:
      password: $INFLUXDB_READ_PASSWORD
