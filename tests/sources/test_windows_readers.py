import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kontextual_plugins.connectors.windows_readers import passers_of, permissions_of

EVERYONE, SIGNED_IN = "S-1-1-0", "S-1-5-11"
ANNA, BEN, STAFF, TEMPS = (f"S-1-5-21-1-2-3-{number}" for number in range(1001, 1005))
ROOT, NOBODY = "S-1-22-1-0", "S-1-22-1-65534"
ALLOW, DENY, READ, WRITE, TRAVERSE, INHERIT_ONLY = 0, 1, 0x1, 0x2, 0x20, 0x8


def sid(text):
    revision, authority, *parts = map(int, text.split("-")[1:])
    return struct.pack(f"<BB6s{len(parts)}I", revision, len(parts), authority.to_bytes(6), *parts)


def entry(kind, who, mask=READ, flags=0):
    return struct.pack("<BBHI", kind, flags, 8 + len(sid(who)), mask) + sid(who)


def descriptor(*entries, owner=ANNA):
    body = b"".join(entries)
    header = struct.pack("<BxH4I", 1, 0x8004, 20, 0, 0, 20 + len(sid(owner)))
    return header + sid(owner) + struct.pack("<BxHH2x", 2, 8 + len(body), len(entries)) + body


def named(*sids):
    return tuple(sorted("everyone" if who == EVERYONE else f"sid:{who}" for who in sids))


@pytest.mark.parametrize(
    ("entries", "readers"),
    [
        ([], []),
        ([(ALLOW, EVERYONE)], [EVERYONE]),
        ([(ALLOW, SIGNED_IN), (ALLOW, BEN, WRITE)], [SIGNED_IN]),
        ([(DENY, BEN), (ALLOW, STAFF), (ALLOW, EVERYONE)], []),
        ([(ALLOW, ANNA), (DENY, TEMPS), (ALLOW, STAFF)], [ANNA]),
        ([(DENY, BEN, WRITE), (ALLOW, STAFF)], [STAFF]),
        ([(DENY, BEN, 0x8000_0000), (ALLOW, STAFF)], []),
        ([(DENY, BEN, READ, INHERIT_ONLY), (ALLOW, STAFF)], [STAFF]),
        ([(ALLOW, EVERYONE, READ, INHERIT_ONLY), (ALLOW, "S-1-3-0")], []),
        ([(ALLOW, "S-1-3-4")], [ANNA]),
        ([(DENY, NOBODY), (ALLOW, ROOT), (ALLOW, NOBODY), (ALLOW, STAFF)], [ROOT]),
        ([(0x9, STAFF), (ALLOW, ANNA), (0xA, TEMPS), (ALLOW, BEN)], [ANNA]),  # With conditions.
        ([(0x7F, TEMPS), (ALLOW, BEN)], []),
    ],
)
def test_readers(entries, readers):
    permissions = permissions_of(descriptor(*(entry(*parts) for parts in entries)))
    assert (permissions.owner, permissions.readers) == (f"sid:{ANNA}", named(*readers))


def test_a_null_list_is_open_and_damage_is_unknown():
    assert permissions_of(struct.pack("<BxH4I", 1, 0x8004, 0, 0, 0, 0)).readers == ("everyone",)
    assert permissions_of(struct.pack("<BxH4I", 1, 0x8000, 0, 0, 0, 0)).readers is None
    whole = descriptor(entry(ALLOW, EVERYONE), entry(DENY, BEN))
    assert {permissions_of(whole[:length]).readers for length in range(len(whole))} == {None}


@pytest.mark.parametrize(
    ("passer", "reader", "readers"),
    [
        (STAFF, EVERYONE, [STAFF]),
        (EVERYONE, STAFF, [STAFF]),
        (SIGNED_IN, STAFF, [STAFF]),
        (SIGNED_IN, "S-1-5-7", []),
        (STAFF, ANNA, []),
    ],
)
def test_a_folder_narrows_the_readers(passer, reader, readers):
    passers = passers_of(descriptor(entry(ALLOW, passer, TRAVERSE)))
    assert permissions_of(descriptor(entry(ALLOW, reader)), passers).readers == named(*readers)


GROUPS = [STAFF, TEMPS, "S-1-22-2-50"]
lists = st.lists(
    st.tuples(
        st.sampled_from([ALLOW, ALLOW, DENY]),
        st.sampled_from([EVERYONE, SIGNED_IN, ANNA, BEN, ROOT, NOBODY, *GROUPS]),
        st.sampled_from([0, READ, WRITE, READ | TRAVERSE, READ | TRAVERSE]),
    ),
    max_size=5,
)


@given(lists, lists, st.sampled_from([ANNA, BEN, ROOT, NOBODY]), st.sets(st.sampled_from(GROUPS)))
def test_nobody_is_a_reader_whom_windows_would_refuse(of_folder, of_file, user, groups):
    held = {EVERYONE, SIGNED_IN, user, *groups}

    def has(right, entries):
        fitting = (kind for kind, who, mask in entries if who in held and mask & right)
        return next(fitting, DENY) == ALLOW

    folder, file = (descriptor(*(entry(*e) for e in each)) for each in (of_folder, of_file))
    if set(permissions_of(file, passers_of(folder)).readers) & set(named(*held)):
        assert has(TRAVERSE, of_folder) and has(READ, of_file)
