"""`bayes3d recognize`"""

import json
import sys
from argparse import Namespace

from bayes3d_ros.cli.reading import source_of
from bayes3d_ros.cli.recognizing import recognized, recognizer_of
from bayes3d_ros.report.records import detection_record
from bayes3d_ros.report.text import detection_text


def run(options: Namespace) -> None:
    """Print each image's detections as soon as they are known."""
    source = source_of(options)
    # On a terminal the results themselves show the progress.
    for frame, detections, seconds in recognized(source, recognizer_of(options), options, not sys.stdout.isatty()):
        if options.json:
            records = [detection_record(detection) for detection in detections]
            print(json.dumps({"image": frame.label, "stamp": frame.stamp, "seconds": seconds, "detections": records}))
        else:
            label = frame.label if frame.label.isprintable() else ascii(frame.label)
            for text in [detection_text(detection) for detection in detections] or ["nothing known"]:
                print(f"{label}: {text}")
        sys.stdout.flush()
