import pytest

from affinity.errors import StorageError
from affinity.storage.inputs import list_inputs
from affinity.storage.location import locate
from affinity.storage.publish import check_output, publish
from tests.storage import contracts

pytestmark = pytest.mark.cluster


class TestOnHdfs(contracts.LocationContract, contracts.InputsContract, contracts.PublishContract):
    pass


def test_listing_costs_no_trip_to_the_jvm_for_each_file(root, cluster, spark, monkeypatch):
    for number in range(300):
        cluster.hdfs.create(cluster.path(root / f"empty-{number}")).close()
    contracts.fill(root, "a.log", "b.log")
    connection = spark.sparkContext._gateway._gateway_client
    send, trips = connection.send_command, []
    monkeypatch.setattr(
        connection, "send_command", lambda command, **how: trips.append(command) or send(command, **how)
    )
    assert [file.size for file in list_inputs([root.uri, f"{root}/*"])] == [1, 1]
    assert 0 < len([trip for trip in trips if not trip.startswith("m\n")]) < 300  # The rest only free objects.


def test_a_private_folder_stays_private(root, cluster):
    out = root / "out"
    out.make_folder()
    cluster.hdfs.setPermission(cluster.path(out), cluster.jvm.org.apache.hadoop.fs.permission.FsPermission("700"))
    rules = cluster.jvm.org.apache.hadoop.fs.permission.AclEntry.parseAclSpec("user:auditor:r-x", True)
    cluster.hdfs.modifyAclEntries(cluster.path(out), rules)
    before = cluster.hdfs.getAclStatus(cluster.path(out))
    publish(out, contracts.output("one"))
    after = cluster.hdfs.getAclStatus(cluster.path(out))
    assert (after.toString(), after.getPermission().toString()) == (before.toString(), "rwxr-x---")


@pytest.mark.parametrize("scheme", ["viewfs", "bucket"])
def test_other_file_systems_are_found_through_hadoops_settings(root, spark, scheme):
    """Both are views of HDFS. A scheme that affinity does not know is written to as an object store."""
    settings = spark.sparkContext._jsc.hadoopConfiguration()
    settings.set("fs.bucket.impl", "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme")
    settings.set(f"fs.viewfs.mounttable.{root.name}.link./data", root.uri)
    out = locate(f"{scheme}://{root.name}/data/out")
    assert out.renames_atomically == (scheme == "viewfs")
    for version in ("one", "two"):
        check_output(out)
        publish(out, contracts.output(version))
    assert contracts.version_in(root / "out") == contracts.version_in(out) == "two"


def test_an_unknown_scheme_is_named(spark):
    with pytest.raises(StorageError, match=r'No FileSystem for scheme "hfds"\. Check the scheme'):
        locate("hfds:///logs")


def test_hdfs_with_no_settings_asks_for_them(spark):
    with pytest.raises(StorageError, match="Set HADOOP_CONF_DIR"):
        locate("hdfs:///logs")
