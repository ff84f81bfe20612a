"""Models behind one interface. They see arrays, and know nothing of time or prices."""
