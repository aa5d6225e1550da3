apiVersion: v2
name: unwedge-guard
description: Warns before admission webhooks can deadlock a cluster, and frees it when they do
type: application
version: 0.3.0
appVersion: 0.3.0
