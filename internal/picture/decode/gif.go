package decode

import (
	"bytes"
	"context"
	"image"
	"image/draw"
	"image/gif"
)

// lzwRatio is the most pixels that a byte of a GIF can give: the longest string, from a 12-bit code.
const lzwRatio = 4096 * 8 / 12

func openGIF(data []byte) (page, error) {
	config, err := gif.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return page{}, err
	}
	frames, _ := walkGIF(data)
	return page{
		width: config.Width, height: config.Height, capacity: int64(len(data)) * lzwRatio, animated: frames > 1,
		decode: func(ctx context.Context) (image.Image, error) {
			frame, err := gif.Decode(newReader(ctx, data))
			if err != nil {
				return nil, err
			}
			return onCanvas(frame, frame.Bounds().Min, config.Width, config.Height), nil
		},
	}, nil
}

func afterGIF(data []byte) []byte {
	_, rest := walkGIF(data)
	return rest
}

func walkGIF(data []byte) (frames int, rest []byte) {
	const screen, descriptor, extension, frame, trailer = 13, 10, 0x21, 0x2c, 0x3b
	palette := func(flags byte) int { return int(flags>>7) * 3 << (flags&7 + 1) }
	at := screen + palette(data[10])
	for at+descriptor < len(data) && data[at] != trailer {
		switch data[at] {
		case extension:
			at += 2
		case frame:
			frames++
			at += descriptor + palette(data[at+descriptor-1]) + 1
		default:
			return frames, nil
		}
		for at < len(data) && data[at] != 0 { // the blocks of data
			at += 1 + int(data[at])
		}
		at++
	}
	return frames, data[min(at+1, len(data)):]
}

// onCanvas places an animation's first frame, which need not fill the picture, on a transparent ground.
func onCanvas(frame image.Image, at image.Point, width, height int) image.Image {
	bounds, place := image.Rect(0, 0, width, height), image.Rectangle{at, at.Add(frame.Bounds().Size())}
	if place == bounds {
		return frame
	}
	canvas := image.NewRGBA(bounds)
	draw.Draw(canvas, place, frame, frame.Bounds().Min, draw.Src)
	return canvas
}
