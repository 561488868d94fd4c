"""What a vector stage may assume, under a condition that is tested on entry. Other stages run when it is false."""
