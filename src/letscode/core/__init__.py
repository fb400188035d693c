"""The vocabulary that every layer shares: data, errors, Protocols and hook specifications."""
