colour: blue
# Switches off everything that is generated.
stable: false
# Fails the render with a message that repeats the value.
refuse: ""
