"""The loop optimiser: passes that choose the order of a nest's iterations, and which of its loops goes in lanes.

A pass leaves the source's loop in place, behind a faster version that takes as many of the first iterations as it
safely can. So errors, odd layouts and left-over iterations need no thought: the source's loop meets them.

counting        `while` loops and counters become counted loops and formulas
unwrapping      a nest gets a copy for when no index counts from the end
invariants      a sum that is the same in every iteration is made once
interchange     the loop in lanes moves outward to reuse data, or inward to follow memory
choice          which `range` loops get a version in lanes
packing         what such a loop reads again and again is copied into a dense panel
demotion        a `foreach` inside it runs in order, with the same bits
jamming         several iterations of an outer loop share one run of the inner loops

prefixes        a loop's body in lanes, if it has one, and the code that runs it
searches        exits and rare branches become reasons to stop
splitting       what cannot run in lanes is set apart from what can
promotion       an element that an inner loop updates becomes a variable
forwarding      an element that the next iteration needs stays in a register
forms           what the passes share
"""
