# Run `vhs demo.tape` with whynode on the PATH.
Output docs/demo.gif
Require whynode

Set Shell bash
Set FontSize 13
Set Width 1000
Set Height 560
Set Padding 0
Set Framerate 8
Set TypingSpeed 90ms
Set Theme "Catppuccin Mocha"
Env COLORTERM "truecolor"

Hide
Type "whynode --demo --theme catppuccin" Enter
Wait+Screen /Lands on/
Type "g"
Wait+Screen /Fix: Raise/
Show

# A stuck pod, and the pod that holds its room
Sleep 5s
Enter
Sleep 2s
Down
Sleep 2s

# The fixes that work, and one of them tried
Type "5"
Sleep 4s
Type "w"
Sleep 1.5s
Type "t"
Sleep 4s
Type "R"
Sleep 0.5s

# Five lines for the team
Type "m"
Sleep 4s
Escape

# A zone, drained in dry run
Type "wz"
Sleep 1s
Down 2
Sleep 0.5s
Enter
Sleep 5s
Type "R"

# The cycle of a pod that fits, step by step
Type@1ms "/web-3"
Sleep 1s
Enter
Sleep 1s
Type@1ms ".>>>"
Sleep 1.5s
Type@1.5s ".."
Type@1.5s ">>>"
Sleep 2s

# Reversing a plugin changes the winner
Type@1ms "L2"
Sleep 3s
Type "r"
Sleep 6s
