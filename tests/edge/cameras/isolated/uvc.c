/* A UVC camera for OpenCV's real V4L2 back end. Preloaded, it answers the video ioctls on
 * /dev/zero. The tests steer it through the exported variables. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/videodev2.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { WIDTH = 320, HEIGHT = 256, BYTES = 2 * WIDTH * HEIGHT, BUFFERS = 4, RATE = 50 };

static unsigned char picture[BYTES];
static int picture_bytes;
static pthread_mutex_t scene = PTHREAD_MUTEX_INITIALIZER;
int uvc_unplugged, uvc_exposure_stuck, uvc_frozen, uvc_focuses, uvc_asked_width;
static const unsigned ids[] = {
    V4L2_CID_EXPOSURE_AUTO, V4L2_CID_EXPOSURE_ABSOLUTE, V4L2_CID_AUTO_WHITE_BALANCE,
    V4L2_CID_WHITE_BALANCE_TEMPERATURE, V4L2_CID_GAIN, V4L2_CID_GAMMA, V4L2_CID_SHARPNESS,
    V4L2_CID_FOCUS_ABSOLUTE};
int uvc_controls[8];

static unsigned char *mapped[BUFFERS];
static int unmapped = -1, next;
static unsigned format = V4L2_PIX_FMT_YUYV;

void uvc_show(const char *data, int bytes) {
    pthread_mutex_lock(&scene);
    memcpy(picture, data, picture_bytes = bytes);
    pthread_mutex_unlock(&scene);
}

static int fail(int code) { errno = code; return -1; }

static int *control(unsigned id) {
    for (int i = 0; i < 7 + uvc_focuses; i++)
        if (ids[i] == id) return &uvc_controls[i];
    return NULL;
}

static int dequeue(struct v4l2_buffer *buffer) {
    struct timespec now;
    usleep(1000000 / RATE);
    clock_gettime(CLOCK_MONOTONIC, &now);
    buffer->index = next++ % BUFFERS;
    buffer->length = BYTES;
    buffer->timestamp = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    pthread_mutex_lock(&scene);
    memcpy(mapped[buffer->index], picture, buffer->bytesused = picture_bytes);
    pthread_mutex_unlock(&scene);
    if (format == V4L2_PIX_FMT_YUYV && !uvc_frozen)
        for (unsigned i = 0; i < buffer->bytesused; i += 16) mapped[buffer->index][i] ^= rand() & 1;
    return 0;
}

static int set_control(struct v4l2_control *wanted) {
    if (!control(wanted->id)) return fail(EINVAL);
    if (wanted->id == V4L2_CID_EXPOSURE_ABSOLUTE && uvc_controls[0] != V4L2_EXPOSURE_MANUAL)
        return fail(EACCES);
    if (!(wanted->id == V4L2_CID_EXPOSURE_ABSOLUTE && uvc_exposure_stuck))
        *control(wanted->id) = wanted->value;
    return 0;
}

static int video_ioctl(unsigned request, void *argument) {
    struct v4l2_pix_format *pixels = &((struct v4l2_format *)argument)->fmt.pix;
    struct v4l2_buffer *buffer = argument;
    struct v4l2_control *setting = argument;
    if (uvc_unplugged) return fail(ENODEV);
    switch (request) {
    case VIDIOC_QUERYCAP:
        ((struct v4l2_capability *)argument)->capabilities =
            V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
        return 0;
    case VIDIOC_S_FMT:
        uvc_asked_width = pixels->width;
        if (pixels->pixelformat == V4L2_PIX_FMT_YUYV || pixels->pixelformat == V4L2_PIX_FMT_MJPEG)
            format = pixels->pixelformat;
        /* fall through */
    case VIDIOC_G_FMT:
        *pixels = (struct v4l2_pix_format){WIDTH, HEIGHT, format, V4L2_FIELD_NONE, 2 * WIDTH, BYTES};
        return 0;
    case VIDIOC_G_PARM:
        ((struct v4l2_streamparm *)argument)->parm.capture.timeperframe = (struct v4l2_fract){1, RATE};
        return 0;
    case VIDIOC_QUERYBUF:
        buffer->length = BYTES;
        buffer->m.offset = 0;
        unmapped = buffer->index;
        return 0;
    case VIDIOC_DQBUF: return dequeue(buffer);
    case VIDIOC_QUERYCTRL: return control(setting->id) ? 0 : fail(EINVAL);
    case VIDIOC_S_CTRL: return set_control(setting);
    case VIDIOC_G_CTRL:
        if (!control(setting->id)) return fail(EINVAL);
        setting->value = *control(setting->id);
        return 0;
    default: return 0;
    }
}

int ioctl(int file, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (_IOC_TYPE(request) == 'V') return video_ioctl(request, argument);
    return syscall(SYS_ioctl, file, request, argument);
}

void *mmap(void *at, size_t length, int protection, int flags, int file, off_t offset) {
    int video = unmapped >= 0 && length == BYTES && file >= 0;
    if (video) protection |= PROT_WRITE;
    void *address = (void *)syscall(SYS_mmap, at, length, protection, flags, file, offset);
    if (video) mapped[unmapped] = address;
    return address;
}

void *mmap64(void *, size_t, int, int, int, off64_t) __attribute__((alias("mmap")));
