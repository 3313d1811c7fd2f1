#include "agent/volumes/core/mounts.h"

#include "common/base/text.h"

#define DEVICES "/plugins/kubernetes.io/csi/volumeDevices"

/* The kernel writes a space, a tab, a newline and a backslash as three octal digits. */
static char *next_field(char **line)
{
    char *field = strsep(line, " "), *to = field;
    for (const char *from = field; field && *from; from++) {
        bool escaped = *from == '\\' && strspn(from + 1, "01234567") >= 3;
        *to++ = (char)(escaped ? (from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0') : *from);
        from += escaped ? 3 : 0;
    }
    if (field)
        *to = '\0';
    return field;
}

int mount_next(char **text, Mount *out)
{
    char *line = strsep(text, "\n"), *fields[6];
    if (!line || !*line)
        return 0;
    for (size_t i = 0; i < COUNT(fields); i++)
        fields[i] = next_field(&line);
    *out = (Mount){.root = fields[3], .point = fields[4]};
    for (const char *tag; (tag = next_field(&line)) && !streq(tag, "-");) {
        out->shared |= after_prefix(tag, "shared:") != NULL;
        out->slave |= after_prefix(tag, "master:") != NULL;
    }
    out->type = next_field(&line);
    out->source = next_field(&line);
    const char *major = out->source ? strsep(&fields[2], ":") : NULL;
    return major && fields[2] && parse_integer(fields[0], &out->id) == 0 &&
                   parse_integer(major, &out->major) == 0 && parse_integer(fields[2], &out->minor) == 0
               ? 1
               : -EBADMSG;
}

PodVolume pod_volume_of(const Volume *volume, const char *pod_uid, const char *handle_hash)
{
    PodVolume out = {.volume = *volume};
    if (volume->block) {
        FORMAT(out.published, DEVICES "/publish/%s/%s", volume->name, pod_uid);
        FORMAT(out.staged, DEVICES "/staging/%s", volume->name);
        FORMAT(out.bound, DEVICES "/%s/dev/%s", volume->name, pod_uid);
    } else {
        FORMAT(out.published, "/pods/%s/volumes/kubernetes.io~csi/%s/mount", pod_uid, volume->name);
        FORMAT(out.staged, "/plugins/kubernetes.io/csi/%s/%s/globalmount", volume->driver, handle_hash);
        FORMAT(out.bound, "/pods/%s/volume-subpaths", pod_uid);
    }
    return out;
}

/* Whether the path is, or is inside, a folder whose own path ends so. */
static bool is_at(const char *path, const char *end)
{
    const char *found = strstr(path, end);
    return found && (!found[strlen(end)] || found[strlen(end)] == '/');
}

static bool is_inside(const char *path, const char *folder)
{
    const char *rest = after_prefix(path, folder);
    return rest && (!*rest || *rest == '/' || ends_with(folder, "/"));
}

static bool is_same_superblock(const Mount *mount, const VolumeIdentity *identity)
{
    return *identity->type && mount->major == identity->major && mount->minor == identity->minor;
}

/* Volumes of one NFS server can share a superblock, and differ only in their source. */
static bool holds_data(const Mount *mount, const VolumeIdentity *identity)
{
    return is_same_superblock(mount, identity) &&
           (identity->major ||
            (streq(mount->type, identity->type) && is_inside(mount->root, identity->root) &&
             (*identity->disk || is_inside(mount->source, identity->source))));
}

static bool is_for_some_pod(const char *point, const Volume *volume)
{
    char published[512], bound[512];
    FORMAT(published, volume->block ? DEVICES "/publish/%s" : "/volumes/kubernetes.io~csi/%s/mount",
           volume->name);
    FORMAT(bound, DEVICES "/%s/dev", volume->name);
    return is_at(point, published) || is_at(point, bound);
}

MountRole mount_role(const Mount *mount, const PodVolume *volume)
{
    if (is_at(mount->point, volume->published))
        return MOUNT_PUBLISHED;
    if (is_at(mount->point, volume->staged))
        return MOUNT_STAGED;
    if (is_at(mount->point, volume->bound) && (volume->volume.block || holds_data(mount, &volume->identity)))
        return MOUNT_BOUND;
    if (is_for_some_pod(mount->point, &volume->volume))
        return MOUNT_OF_OTHER_POD;
    return holds_data(mount, &volume->identity) ? MOUNT_FOREIGN : MOUNT_UNRELATED;
}

MountRole mount_role_in_pod(const Mount *mount, const PodVolume *volume)
{
    return holds_data(mount, &volume->identity) ? mount_role(mount, volume) : MOUNT_UNRELATED;
}

/* A driver may stage a whole file system and publish only a folder of it. All of it is the volume then. */
void volume_identify(PodVolume *volume, const Mount *mount, MountRole role)
{
    VolumeIdentity *identity = &volume->identity;
    bool same = is_same_superblock(mount, identity);
    bool published = role == MOUNT_PUBLISHED && ends_with(mount->point, volume->published);
    if (!(published && !same) && !(role == MOUNT_STAGED && (same || !*identity->type)))
        return;
    *identity = (VolumeIdentity){.major = mount->major, .minor = mount->minor};
    COPY(identity->type, mount->type);
    COPY(identity->root, mount->root);
    COPY(identity->source, mount->source);
}
