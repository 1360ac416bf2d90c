"""Messages from an MQTT broker. Hygra only subscribes."""
