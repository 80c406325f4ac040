<!-- Hadoop's servers. The client, of the same version, comes with PySpark. -->
<ivy-module version="2.0">
  <info organisation="affinity" module="throw-away-cluster"/>
  <dependencies defaultconfmapping="*->master">
    <dependency org="org.apache.hadoop" name="hadoop-client-minicluster" rev="${hadoop.version}"/>
    <dependency org="javax.xml.bind" name="jaxb-api" rev="2.2.11"/>
    <dependency org="javax.activation" name="activation" rev="1.1.1"/>
    <dependency org="org.bouncycastle" name="bcprov-jdk18on" rev="1.78.1"/>
    <dependency org="org.bouncycastle" name="bcpkix-jdk18on" rev="1.78.1"/>
    <dependency org="org.bouncycastle" name="bcutil-jdk18on" rev="1.78.1"/>
    <dependency org="org.junit.jupiter" name="junit-jupiter-api" rev="5.10.3"/>
    <dependency org="org.mockito" name="mockito-core" rev="4.11.0"/>
  </dependencies>
</ivy-module>
