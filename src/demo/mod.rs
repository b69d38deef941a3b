//! The scripted Pi and the demo that runs it.
