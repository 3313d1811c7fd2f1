"""The three kinds of patch that the fake API server takes."""
import jsonpatch

# The lists that a strategic patch merges, and the key that it merges each by.
MERGE_KEYS = {"conditions": "type", "ownerReferences": "uid"}


def merge_list(old: list[dict], patch: list[dict], key: str) -> list[dict]:
    entries = {entry[key]: entry for entry in old}
    for entry in patch:
        entries[entry[key]] = {**entries.get(entry[key], {}), **entry}
    return [entry for entry in entries.values() if entry.get("$patch") != "delete"]


def merge(old: dict, patch: dict, strategic: bool) -> dict:
    result = dict(old)
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict):
            result[key] = merge(old.get(key, {}), value, strategic)
        elif strategic and key in MERGE_KEYS:
            result[key] = merge_list(old.get(key, []), value, MERGE_KEYS[key])
        else:
            result[key] = value
    return result


def apply(item: dict, patch: dict | list, strategic: bool) -> dict | None:
    """The patched copy, or None if a JSON patch does not apply."""
    if isinstance(patch, dict):
        return merge(item, patch, strategic)
    try:
        return jsonpatch.apply_patch(item, patch)
    except jsonpatch.JsonPatchException:
        return None
