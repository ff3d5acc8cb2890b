"""A warm header unmaps its imports, but must never let an allocator have their addresses."""

from checking import check_text, new_checker, outcome, said

MAPS = '#eval do IO.print (← IO.FS.readFile "/proc/self/maps")'


def mappings(checker):
    item = check_text(MAPS, checker, None)
    rows = [row.split() for row in said(item).splitlines()]
    return [(*(int(edge, 16) for edge in row[0].split("-")), row[-1]) for row in rows]


def test_a_parked_address_is_never_free():
    with new_checker("bubblewrap", parallel=1, output_kb=4096) as checker:
        imports = [row for row in mappings(checker) if ".olean" in row[2] or ".ir" in row[2]]
        for number in range(12):
            assert outcome(check_text(f"example : {number} < 20 := by omega", checker)) == "passed"
        warm = mappings(checker)
    assert len({*imports} - {*warm}) > 100, "nothing was parked"
    free = [path for start, end, path in imports if not any(a <= start and end <= b for a, b, _ in warm)]
    assert free == []
