<!-- For WinSW 2: save this as hygra-service.xml beside WinSW's executable, renamed hygra-service.exe. -->
<service>
  <id>hygra</id>
  <name>Hygra</name>
  <description>Water-activity soft sensor</description>
  <executable>C:\Hygra\venv\Scripts\python.exe</executable>
  <arguments>-m hygra serve C:\Hygra\plant.toml</arguments>
  <onfailure action="restart" delay="5 sec"/>
  <stoptimeout>30 sec</stoptimeout>
  <log mode="roll"/>
</service>
