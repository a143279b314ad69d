package page

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"html/template"
	"image/color"
	"math"
	"regexp"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/goodput/goodput/internal/report"
)

var (
	blue   = color.RGBA{0x25, 0x63, 0xc9, 0xff}
	orange = color.RGBA{0xd9, 0x7a, 0x12, 0xff}
	red    = color.RGBA{0xc9, 0x37, 0x2c, 0xff}
	green  = color.RGBA{0x1a, 0x93, 0x5a, 0xff}
	slate  = color.RGBA{0x5d, 0x68, 0x78, 0xff}
	grey   = color.RGBA{0xa4, 0xad, 0xba, 0xff}
	pale   = color.RGBA{0xe0, 0xe4, 0xea, 0xff}
)

// A figure is a chart with its caption. The caption holds the legend, where it covers no data.
type figure struct {
	Title string
	Keys  []key
	Wide  bool
	Image template.URL

	plot   *plot.Plot
	height vg.Length
}

type key struct{ Symbol, Color, Name string }

func newFigure(title, x, y string) *figure {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = x, y
	sans := font.Font{Typeface: "Liberation", Variant: "Sans", Size: 9}
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = sans, sans
		axis.Label.TextStyle.Color, axis.Tick.Label.Color = slate, slate
		axis.Label.Padding = 4
		axis.Color, axis.Tick.Color = grey, grey
		axis.Tick.Length = 3
		axis.Tick.Marker = plot.TickerFunc(roundTicks)
	}
	return &figure{Title: title, plot: p, height: 180}
}

// roundTicks marks multiples of 1, 2 or 5 times a power of ten.
func roundTicks(low, high float64) []plot.Tick {
	step := math.Pow(10, math.Floor(math.Log10((high-low)/6)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > 6 {
			step *= factor
		}
	}
	var ticks []plot.Tick
	for i := range 8 {
		if v := (math.Ceil(low/step) + float64(i)) * step; v <= high {
			ticks = append(ticks, plot.Tick{Value: v, Label: strconv.FormatFloat(v, 'g', 7, 64)})
		}
	}
	return ticks
}

// named labels the positions 0, 1, 2 and so on.
func named(names []string) plot.ConstantTicks {
	ticks := make(plot.ConstantTicks, len(names))
	for i, name := range names {
		ticks[i] = plot.Tick{Value: float64(i), Label: fmt.Sprintf("%.44s", report.Printable(name))}
	}
	return ticks
}

func (f *figure) key(symbol string, c color.RGBA, name string) {
	f.Keys = append(f.Keys, key{symbol, fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B), name})
}

func (f *figure) grid() {
	f.plot.Add(&plotter.Grid{Horizontal: draw.LineStyle{Color: pale, Width: 0.5}})
}

// curve adds a line through the points: dashed and hollow for the baseline.
func (f *figure) curve(points plotter.XYs, c color.RGBA, name string, old bool) {
	if len(points) == 0 {
		return
	}
	line := &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: c, Width: 1.5}}
	dots := &plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: c, Radius: 2.2, Shape: draw.CircleGlyph{}}}
	if old {
		line.Width, line.Dashes = 0.8, []vg.Length{3, 3}
		dots.Radius, dots.Shape = 3.5, draw.RingGlyph{}
		f.key("○", c, name+", baseline")
	} else {
		f.key("●", c, name+", now")
	}
	f.plot.Add(line, dots)
}

// segments draws many straight strokes as one path, in a fraction of the bytes of a shape for each.
type segments struct {
	draw.LineStyle
	ends [][2]plotter.XY
}

func strokes(c color.Color, width vg.Length) *segments {
	return &segments{LineStyle: draw.LineStyle{Color: c, Width: width}}
}

func (s *segments) add(x0, y0, x1, y1 float64) {
	s.ends = append(s.ends, [2]plotter.XY{{X: x0, Y: y0}, {X: x1, Y: y1}})
}

// Plot implements [plot.Plotter].
func (s *segments) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	at := func(xy plotter.XY) vg.Point {
		tenths := func(v vg.Length) vg.Length { return vg.Length(math.Round(10*float64(v)) / 10) }
		return vg.Point{X: tenths(x(xy.X)), Y: tenths(y(xy.Y))}
	}
	var path vg.Path
	for _, e := range s.ends {
		path.Move(at(e[0]))
		path.Line(at(e[1]))
	}
	c.SetLineStyle(s.LineStyle)
	c.Stroke(path)
}

// vgsvg names a font that few machines have. Arial has its measures.
var svgFont = regexp.MustCompile(`font-family:[^;]*;font-variant:[^;]*;font-weight:[^;]*;font-style:[^;]*;`)

// draw fills in the image. As an <img> it is laid out only when its gate is opened.
func (f *figure) draw() error {
	width := vg.Length(380)
	if f.Wide {
		width = 780
	}
	canvas := vgsvg.New(width, f.height)
	f.plot.Draw(draw.Crop(draw.New(canvas), 2, -6, 2, -4))
	var b bytes.Buffer
	if _, err := canvas.WriteTo(&b); err != nil {
		return err
	}
	svg := svgFont.ReplaceAllLiteral(b.Bytes(), []byte("font-family:Arial,sans-serif;"))
	f.Image = template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg))
	return nil
}
