# The recognition node's defaults. Copy what you change into a file of your own, and pass it as params_file:=FILE.
/**/recognition_node:
  ros__parameters:
    # What to look for
    models_dir: ""                # empty means $ROS_HOME/bayes3d; new and changed models are picked up
    # objects: [mug, bracket]     # without it, all in the folder
    # prior: [mug=0.8]            # class priors
    search: annealed              # for models of the paper preset: or random, the paper's own search
    # min_score: 0.9              # report only what is at least this probable

    # When
    continuous: true              # false works only on ~/detect
    track: true                   # false searches every image afresh
    request_timeout: 5.0          # seconds that ~/detect waits for an image

    # The poses
    target_frame: ""              # empty means the image's frame
    tf_translation_error: -1.0    # metres per axis, added to the covariance in target_frame; -1 is what learning found
    tf_rotation_error: -1.0       # the same in radians
    tf_timeout: 5.0               # seconds that an image waits for its transform
    publish_tf: true              # a frame NAME_ID for each instance
    frame_prefix: "{namespace}/"  # keeps the frames of several nodes apart; "/" for none

    # The camera
    image_transport: raw          # or compressed
    rectified: false              # true for rectified images on a topic that is not named like image_rect
