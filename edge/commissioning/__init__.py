"""From a boxed station to a running line: its folder, its checks and its calibration shots."""
