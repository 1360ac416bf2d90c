# Hygra, InfluxDB and Grafana. The three passwords come from the environment or from .env beside this file.
name: hygra

services:
  hygra:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    hostname: hygra
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      INFLUXDB_PASSWORD: ${INFLUXDB_PASSWORD:?choose a password for Hygra's InfluxDB user}
    ports: ["4840:4840", "8080:8080"]
    volumes:
      - ./plant:/etc/hygra:ro
      - hygra:/var/lib/hygra
    depends_on: [influxdb]

  influxdb:
    image: influxdb:1.11
    restart: unless-stopped
    environment:
      INFLUXDB_DB: hygra
      INFLUXDB_HTTP_AUTH_ENABLED: "true"
      INFLUXDB_REPORTING_DISABLED: "true"
      INFLUXDB_ADMIN_USER: hygra
      INFLUXDB_ADMIN_PASSWORD: ${INFLUXDB_PASSWORD:?}
      INFLUXDB_READ_USER: grafana
      INFLUXDB_READ_USER_PASSWORD: ${INFLUXDB_READ_PASSWORD:?choose a password for Grafana's InfluxDB user}
    volumes:
      - influxdb:/var/lib/influxdb

  grafana:
    image: grafana/grafana:11.6.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for Grafana's admin}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      INFLUXDB_READ_PASSWORD: ${INFLUXDB_READ_PASSWORD:?}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/hygra.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/hygra.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/hygra.json:ro
      - grafana:/var/lib/grafana
    depends_on: [influxdb]

volumes:
  hygra:
  influxdb:
  grafana:
