"""Conversions between Python objects and the protobuf messages that several RPCs share."""
