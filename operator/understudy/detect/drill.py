"""Drill: nothing detects one. A person creates it."""

from understudy.detect.detector import Detector

DETECTOR = Detector("A person tries the lane of a healthy workload.", "kubectl understudy rehearse")
