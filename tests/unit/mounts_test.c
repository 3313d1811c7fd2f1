#include "agent/volumes/core/mounts.h"
#include "tests/unit/support.h"

#define PUBLISHED "/var/lib/kubelet/pods/u/volumes/kubernetes.io~csi/pv/mount"
#define STAGED "/var/lib/kubelet/plugins/kubernetes.io/csi/d/hash/globalmount"
#define DEVICES "/var/lib/kubelet/plugins/kubernetes.io/csi/volumeDevices"

/* `line` is that of mountinfo, from the device's numbers on. */
static MountRole show(PodVolume *volume, const char *line, bool identify)
{
    autofree char *text = xformat("36 35 %s rw\n", line);
    char *rest = text;
    Mount mount;
    assert_int_equal(mount_next(&rest, &mount), 1);
    MountRole role = mount_role(&mount, volume);
    if (identify)
        volume_identify(volume, &mount, role);
    return role;
}

static PodVolume volume_at(const char *line)
{
    PodVolume volume = pod_volume_of(&(Volume){.name = "pv", .driver = "d"}, "u", "hash");
    assert_int_equal(show(&volume, line, true), MOUNT_PUBLISHED);
    return volume;
}

static void a_line_is_parsed_with_its_escapes_and_tags(void **state)
{
    char text[] = "1 2 8:16 /a\\040b /c\\134d rw shared:1 master:2 - ext4 /dev/sdb rw\n1 2 0:5 / /e rw - "
                  "tmpfs  rw\n1 2 x\n",
         *rest = text;
    Mount mount;
    assert_int_equal(mount_next(&rest, &mount), 1);
    assert_true(mount.major == 8 && mount.minor == 16 && mount.shared && mount.slave);
    assert_int_equal(mount.id, 1);
    assert_string_equal(mount.root, "/a b");
    assert_string_equal(mount.point, "/c\\d");
    assert_int_equal(mount_next(&rest, &mount), 1);
    assert_true(!mount.shared && !mount.slave && !*mount.source);
    assert_int_equal(mount_next(&rest, &mount), -EBADMSG);
    assert_int_equal(mount_next(&rest, &mount), 0);
}

static void any_mount_of_a_disk_holds_it_whatever_its_names(void **state)
{
    PodVolume volume = volume_at("8:16 / " PUBLISHED " rw - ext4 /dev/sdb");
    assert_int_equal(show(&volume, "8:16 / /host" STAGED " rw - ext4 /dev/sdb", false), MOUNT_STAGED);
    assert_int_equal(show(&volume, "8:16 /x /k/pods/u/volume-subpaths/pv/c/0 rw - ext4 /dev/sdb", false),
                     MOUNT_BOUND);
    assert_int_equal(show(&volume, "8:1 /x /k/pods/u/volume-subpaths/config/c/1 rw - ext4 /dev/sda1", false),
                     MOUNT_UNRELATED);
    assert_int_equal(
        show(&volume, "8:16 / /k/pods/v/volumes/kubernetes.io~csi/pv/mount rw - ext4 /dev/sdb", false),
        MOUNT_OF_OTHER_POD);
    assert_int_equal(show(&volume, "8:16 /x /mnt rw - ext3 /dev/disk/by-id/b", false), MOUNT_FOREIGN);
    assert_int_equal(
        show(&volume, "8:32 / /k/pods/v/volumes/kubernetes.io~csi/pv2/mount rw - ext4 /dev/sdc", false),
        MOUNT_UNRELATED);
}

static void volumes_of_one_file_server_are_told_apart(void **state)
{
    PodVolume volume = volume_at("0:50 / " PUBLISHED " rw - nfs4 nas:/export/one");
    assert_int_equal(show(&volume, "0:50 / /mnt rw - nfs4 nas:/export/one/inner", false), MOUNT_FOREIGN);
    assert_int_equal(show(&volume, "0:50 / /mnt rw - nfs4 nas:/export/one-more", false), MOUNT_UNRELATED);
    assert_int_equal(show(&volume, "0:50 / /mnt rw - tmpfs tmpfs", false), MOUNT_UNRELATED);
}

static void all_of_a_staged_file_system_is_the_volume(void **state)
{
    PodVolume volume = volume_at("8:16 /data " PUBLISHED " rw - ext4 /dev/sdb");
    show(&volume, "8:16 / " STAGED "/id rw - ext4 /dev/sdb", true);
    show(&volume, "8:16 /data " PUBLISHED " rw - ext4 /dev/sdb", true);
    assert_string_equal(volume.identity.root, "/");
}

static void a_raw_device_is_known_by_its_paths(void **state)
{
    PodVolume volume = pod_volume_of(&(Volume){.name = "pv", .driver = "d", .block = true}, "u", "hash");
    assert_int_equal(show(&volume, "0:5 /sdb " DEVICES "/publish/pv/u rw - devtmpfs udev", false),
                     MOUNT_PUBLISHED);
    assert_int_equal(show(&volume, "0:5 /sdb " DEVICES "/pv/dev/u rw - devtmpfs udev", false), MOUNT_BOUND);
    assert_int_equal(show(&volume, "0:5 /sdb " DEVICES "/pv/dev/u2 rw - devtmpfs udev", false),
                     MOUNT_OF_OTHER_POD);
    assert_int_equal(show(&volume, "0:5 / /dev rw - devtmpfs udev", false), MOUNT_UNRELATED);
}

static void a_pod_cannot_hold_a_volume_by_mimicking_its_path(void **state)
{
    PodVolume volume = volume_at("8:16 / " PUBLISHED " rw - ext4 /dev/sdb");
    Mount mount = {
        .major = 8, .minor = 1, .root = "/", .point = PUBLISHED, .type = "ext4", .source = "/dev/sdb"};
    assert_int_equal(mount_role_in_pod(&mount, &volume), MOUNT_UNRELATED);
    mount.minor = 16;
    assert_int_equal(mount_role_in_pod(&mount, &volume), MOUNT_PUBLISHED);
}

int main(void)
{
    json_setup();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_is_parsed_with_its_escapes_and_tags),
        cmocka_unit_test(any_mount_of_a_disk_holds_it_whatever_its_names),
        cmocka_unit_test(volumes_of_one_file_server_are_told_apart),
        cmocka_unit_test(all_of_a_staged_file_system_is_the_volume),
        cmocka_unit_test(a_raw_device_is_known_by_its_paths),
        cmocka_unit_test(a_pod_cannot_hold_a_volume_by_mimicking_its_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
