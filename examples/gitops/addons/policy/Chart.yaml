apiVersion: v2
name: policy
description: Checks the pods of every namespace but its own.
version: 0.1.0
