# The learning node's defaults. Copy what you change into a file of your own, and pass it as params_file:=FILE.
# A scan uses the values that these had when it started.
/**/learning_node:
  ros__parameters:
    # The object
    object_name: ""        # letters, digits, _ and -
    models_dir: ""         # empty means $ROS_HOME/bayes3d
    world_frame: world     # the frame that it rests in: the arm's base, a turntable, or the gripper that holds it
    object_frame: ""       # a TF frame to be its own; empty means the centre of its box, with world_frame's axes
    # box: [0.4, -0.1, 0.0, 0.6, 0.1, 0.2]  # its bounds in metres; without them it is found where the views converge

    # If it already has a model, set one of these.
    extend: false          # add views; the object may have been moved or turned over
    relearn: false         # learn from the new views alone, and keep its frame or fail
    replace: false         # as relearn, but take a new frame if the old one cannot be kept

    # The scan
    autostart: false       # start at once, without ~/start
    views: 50              # it ends at this many
    auto_capture: true     # false takes views only on ~/capture
    view_spacing: 0.0      # least radians between views; 0 takes each new stop, and spreads a sweep over one turn

    # Goals on ~/next_view
    # object_position: [0.5, 0.0, 0.05]  # roughly; without it, goals begin after the first view
    view_distance: 0.4     # metres from the object

    # The method
    preset: default        # or paper: corners only, as in 1994
    components: 0          # the mixture's size; 0 chooses it from the data
    start: rays            # for the paper preset: or first-view, the paper's own start of EM
    background: true       # for the paper preset: false if every feature is the object's

    # The camera
    image_transport: raw   # or compressed
    rectified: false       # true for rectified images on a topic that is not named like image_rect
    tf_timeout: 5.0        # seconds that an image waits for its transform
    request_timeout: 5.0   # seconds that ~/capture waits for an image
