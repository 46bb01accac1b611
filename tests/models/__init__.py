"""Tool definitions and tool messages for models, through the real binary."""
