# Helm 4 takes only plugins as post-renderers. This one runs the `unwedge` on PATH.
apiVersion: v1
type: postrenderer/v1
name: unwedge
version: 0.3.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: unwedge
      args: [fix, "-", --output=yaml]
