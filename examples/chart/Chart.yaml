apiVersion: v2
name: gate
description: A pod webhook that, with its default values, must approve its own pod.
version: 0.1.0
