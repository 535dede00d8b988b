apiVersion: v2
name: tunebank
description: Stores GPU-kernel autotune results and their debug traces
version: 0.1.0
appVersion: 0.1.0
