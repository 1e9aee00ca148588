# Merge into k9s's plugins.yaml. Shift-Y on a pod then opens it in whynode.
plugins:
  whynode:
    shortCut: Shift-Y
    description: Why this node?
    scopes: [pods]
    background: false
    # `env` hands on k9s's --kubeconfig, or its list of files. On Windows, make whynode the command.
    command: env
    args: [KUBECONFIG=$KUBECONFIG, whynode, --context, $CONTEXT, $NAMESPACE/pod/$NAME]
