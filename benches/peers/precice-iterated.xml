<?xml version="1.0" encoding="UTF-8" ?>
<!-- Two participants in series, with matching meshes, IQN-ILS at its defaults, and no logs or profiles. -->
<precice-configuration>
  <log enabled="false" />
  <profiling mode="off" />
  <data:scalar name="from-a" />
  <data:scalar name="from-b" />
  <mesh name="a" dimensions="2">
    <use-data name="from-a" />
    <use-data name="from-b" />
  </mesh>
  <mesh name="b" dimensions="2">
    <use-data name="from-a" />
    <use-data name="from-b" />
  </mesh>
  <participant name="a">
    <provide-mesh name="a" />
    <write-data name="from-a" mesh="a" />
    <read-data name="from-b" mesh="a" />
  </participant>
  <participant name="b">
    <provide-mesh name="b" />
    <receive-mesh name="a" from="a" />
    <write-data name="from-b" mesh="b" />
    <read-data name="from-a" mesh="b" />
    <mapping:nearest-neighbor direction="read" from="a" to="b" constraint="consistent" />
    <mapping:nearest-neighbor direction="write" from="b" to="a" constraint="consistent" />
  </participant>
  <m2n:sockets acceptor="a" connector="b" network="lo" />
  <coupling-scheme:serial-implicit>
    <participants first="a" second="b" />
    <max-time-windows value="@WINDOWS@" />
    <time-window-size value="1" />
    <max-iterations value="100" />
    <exchange data="from-a" mesh="a" from="a" to="b" substeps="false" />
    <exchange data="from-b" mesh="a" from="b" to="a" substeps="false" />
    <relative-convergence-measure limit="1e-6" data="from-a" mesh="a" />
    <relative-convergence-measure limit="1e-6" data="from-b" mesh="a" />
    <acceleration:IQN-ILS>
      <data name="from-b" mesh="a" />
    </acceleration:IQN-ILS>
  </coupling-scheme:serial-implicit>
</precice-configuration>
