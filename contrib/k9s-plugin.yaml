# Merge into k9s's plugins.yaml. Shift-Y on a pod then opens it in whynode.
plugins:
  whynode:
    shortCut: Shift-Y
    description: Why this node?
    scopes: [pods]
    command: whynode
    background: false
    args: [--context, $CONTEXT, $NAMESPACE/pod/$NAME]
