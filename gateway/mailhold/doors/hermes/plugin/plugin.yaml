name: mailhold
label: mailhold
kind: platform
version: 0.1.0
description: Mail through mailhold. The agent reads and drafts, and a person sends.
