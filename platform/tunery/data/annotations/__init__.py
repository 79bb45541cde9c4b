"""The exports of annotation tools, a module per tool."""
