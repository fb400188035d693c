"""What a conversation leaves in the scrollback: replies, tool calls and summaries."""
