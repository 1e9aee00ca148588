# Run `vhs demo.tape` with whynode on the PATH.
Output docs/demo.gif
Require whynode

Set Shell bash
Set FontSize 15
Set Width 1280
Set Height 720
Set Padding 12
Set Framerate 8
Set TypingSpeed 90ms
Set Theme "Catppuccin Mocha"
Env COLORTERM "truecolor"

Hide
Type "whynode --demo --theme catppuccin" Enter
Wait+Screen /Just placed/
Type "g"
Wait+Screen /Unschedulable/
Show

# A stuck pod and its culprit
Sleep 4s
Enter
Sleep 2s
Down
Sleep 2s

# Fixes that were tried
Type "5"
Sleep 5s

# The cycle of a pod that fits
Type "/web-3"
Sleep 1s
Enter
Sleep 2s
Type@700ms ".>>>...>>>"
Sleep 2s

# Reversing a plugin changes the winner
Type "L2"
Sleep 3s
Type "r"
Sleep 5s
