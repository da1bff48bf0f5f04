"""From a boxed station to a running line: its checks, calibration shots and samples."""
