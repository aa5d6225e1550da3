apiVersion: v2
name: unwedge-register
description: Helm hooks that register an operator's admission webhooks safely, and remove them before it goes.
type: application
version: 0.3.0
